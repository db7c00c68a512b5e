const COLOURS = ["#1f77b4", "#e6781e", "#2a9d55", "#d6336c", "#8b5cf6", "#0e9aa7", "#a0782c", "#7a8699"];
const [WIDTH, HEIGHT, LEFT, TOP] = [400, 110, 42, 8];
const MAX_POINTS = 120;

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const formatNumber = (value: number): string => COMPACT.format(value);

export function formatBytes(bytes: number): string {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  return `${Number((bytes / 1024 ** power).toPrecision(3))} ${["B", "KiB", "MiB", "GiB", "TiB"][power] ?? ""}`;
}

// Strings become text nodes, so a name from the configuration is never markup.
function element(tag: string, ...children: (Node | string)[]): HTMLElement {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function shape(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]): Element {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

export function panel(title: string, ...content: Node[]): HTMLElement {
  return element("section", element("h2", title), ...content);
}

export function table(headings: string[], rows: (string | Node)[][]): HTMLElement {
  if (rows.length === 0) return element("p", "None so far.");
  const line = (tag: string, cells: (string | Node)[]) => element("tr", ...cells.map((cell) => element(tag, cell)));
  return element("table", line("th", headings), ...rows.map((cells) => line("td", cells)));
}

export function alarm(text: string): HTMLElement {
  return Object.assign(element("span", text), { className: "bad" });
}

export function meter(value: number, max: number): HTMLElement {
  return Object.assign(document.createElement("meter"), { max, value });
}

/** Lines over the last few minutes. A series appears once it has been above zero. */
export class Chart {
  private readonly history: Map<string, number>[] = [];
  private readonly names = new Set<string>();

  draw(latest: Map<string, number>): Node[] {
    this.history.push(latest);
    this.history.splice(0, this.history.length - MAX_POINTS);
    for (const [name, value] of latest) if (value > 0) this.names.add(name);
    const top = Math.max(...this.history.flatMap((point) => [...point.values()]), 0) || 1;
    const x = (index: number) => LEFT + ((WIDTH - LEFT) * index) / Math.max(this.history.length - 1, 1);
    const y = (value: number) => TOP + HEIGHT * (1 - value / top);

    const plot = shape("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT + 2 * TOP}`, "aria-hidden": "true" });
    for (const value of [0, top / 2, top]) {
      plot.append(
        shape("line", { x1: LEFT, x2: WIDTH, y1: y(value), y2: y(value) }),
        shape("text", { x: LEFT - 6, y: y(value) + 3, "text-anchor": "end" }, formatNumber(value)),
      );
    }
    const legend = element("ul");
    [...this.names].forEach((name, order) => {
      const stroke = COLOURS[order % COLOURS.length] ?? "";
      const points = this.history.map((point, index) => `${x(index)},${y(point.get(name) ?? 0)}`).join(" ");
      plot.append(shape("polyline", { points, stroke }));
      const dot = element("span", "●");
      dot.style.color = stroke;
      legend.append(element("li", dot, `${name} ${formatNumber(latest.get(name) ?? 0)}`));
    });
    return [plot, legend];
  }
}
