export type Labels = Record<string, string | undefined>;

export interface Series {
  labels: Labels;
  value: number;
}

/** One reading of /metrics. */
export class Scrape {
  readonly seconds = performance.now() / 1000;
  private readonly families = new Map<string, Series[]>();

  constructor(text: string) {
    for (const [, name = "", labels = "", value] of text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)) {
      const series: Series = { labels: {}, value: Number(value) };
      for (const [, key = "", escaped = ""] of labels.matchAll(/(\w+)="((?:[^"\\]|\\.)*)"/g)) {
        series.labels[key] = escaped.replace(/\\(.)/g, "$1");
      }
      this.families.set(name, [...this.all(name), series]);
    }
  }

  all(name: string): Series[] {
    return this.families.get(name) ?? [];
  }

  /** Sums the series by one label. */
  by(name: string, label: string, wanted: (labels: Labels) => boolean = () => true): Map<string, number> {
    const sums = new Map<string, number>();
    for (const { labels, value } of this.all(name)) {
      const key = labels[label] ?? "";
      if (wanted(labels)) sums.set(key, (sums.get(key) ?? 0) + value);
    }
    return sums;
  }

  value(name: string): number {
    return this.all(name)[0]?.value ?? 0;
  }
}

/** How fast each sum rose. A restart reads as zero. */
export function rates(before: Scrape, after: Scrape, read: (scrape: Scrape) => Map<string, number>): Map<string, number> {
  const earlier = read(before);
  const seconds = after.seconds - before.seconds;
  return new Map([...read(after)].map(([key, sum]) => [key, Math.max(0, sum - (earlier.get(key) ?? 0)) / seconds]));
}

/** Interpolates within cumulative buckets, keyed by upper bound, as Prometheus does. */
export function quantile(buckets: Map<string, number>, share: number): number {
  const rank = share * (buckets.get("+Inf") ?? 0);
  let [lower, below] = [0, 0];
  for (const [bound, count] of buckets) {
    if (bound === "+Inf" || rank === 0) break;
    if (count >= rank) return lower + ((Number(bound) - lower) * (rank - below)) / (count - below);
    [lower, below] = [Number(bound), count];
  }
  return lower;
}
