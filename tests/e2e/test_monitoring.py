"""The alert rules and the dashboard, against the series that a server really exports."""

import json
import re
import subprocess

import yaml
from harness import ROOT

ALERTS = ROOT / "monitoring/alerts.yml"
PANELS = json.loads((ROOT / "monitoring/grafana.json").read_text())["panels"]
QUERIES = [
    target["expr"].replace("$__rate_interval", "5m") for panel in PANELS for target in panel["targets"]
]


def promtool(*arguments, **options):
    result = subprocess.run(["promtool", *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def test_rules_and_panels_are_valid(tmp_path):
    rules = [{"record": f"panel:{i}", "expr": query} for i, query in enumerate(QUERIES)]
    (tmp_path / "panels.yml").write_text(yaml.safe_dump({"groups": [{"name": "panels", "rules": rules}]}))
    promtool("check", "rules", ALERTS, tmp_path / "panels.yml")


def test_every_series_and_label_that_they_name_is_exported(edge):
    text = edge.node.admin.get("/metrics").text
    # Go Prebid Cache's series keep its names, which break the conventions.
    ours = re.findall(r"^(?:# \w+ )?(?:adstate|process)_.*\n", text, re.MULTILINE)
    promtool("check", "metrics", input="".join(ours))
    alerts = [rule["expr"] for rule in yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]]
    for query in alerts + QUERIES:
        for name, selector in re.findall(r"((?:adstate|process)_\w+)(\{.*?\})?", query):
            series = "\n".join(re.findall(rf"^{name}[{{ ].*", text, re.MULTILINE))
            assert series, name
            grouped = ",".join(re.findall(r"(?:by|without) \((.*?)\)", query))
            wanted = re.findall(r'\w+="\w+"', selector) + re.findall(r"\w+", grouped)
            assert [label for label in wanted if label != "instance" and label not in series] == [], query


def test_a_lost_withdrawal_raises_an_alert(tmp_path):
    name = 'adstate_identity_withdrawals_total{outcome="failed"}'
    firing = {"expr": 'count(ALERTS{alertname="AdstateWithdrawalLost", alertstate="firing"})'}
    checks = [
        firing | {"eval_time": "2m", "exp_samples": []},
        firing | {"eval_time": "5m", "exp_samples": [{"value": 1}]},
    ]
    case = {
        "interval": "1m",
        "input_series": [{"series": name, "values": "0 0 0 0 1 1"}],
        "promql_expr_test": checks,
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump({"rule_files": [str(ALERTS)], "tests": [case]}))
    promtool("test", "rules", tmp_path / "test.yml")
