// A real site loads /_ts/eids.js beside Prebid.js, which makes these calls for it.

async function sync(eids, done) {
  const response = await fetch("/_ts/api/v1/eids", { method: "POST", body: JSON.stringify({ eids }) });
  document.getElementById("status").textContent = response.ok ? done : `The edge answered ${response.status}.`;
}

document.getElementById("save").onclick = () => {
  const id = crypto.randomUUID();
  sync([{ source: "sharedid.org", uids: [{ id, atype: 1 }] }], `Sent the sharedid.org ID ${id}.`);
};

document.getElementById("opt-out").onclick = () => {
  document.cookie = "us_privacy=1YYN; Path=/; SameSite=Lax";
  sync([], "Opted out.");
};

document.getElementById("opt-in").onclick = () => {
  document.cookie = "us_privacy=1YNN; Path=/; SameSite=Lax";
  location.reload();
};
