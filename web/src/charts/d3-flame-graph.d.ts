/** The package has no types. These are the parts that we use. */
declare module "d3-flame-graph" {
  interface Placed<Data> {
    data: Data;
  }

  interface Tooltip<Data> {
    (): void;
    show(event: MouseEvent, placed: Placed<Data>): void;
    hide(): void;
  }

  interface Chart<Data> {
    (selection: unknown): void;
    width(pixels: number): this;
    height(pixels: number): this;
    cellHeight(pixels: number): this;
    inverted(rootOnTop: boolean): this;
    transitionDuration(milliseconds: number): this;
    setColorMapper(color: (placed: Placed<Data>) => string): this;
    tooltip(tooltip: Tooltip<Data>): this;
    onClick(handle: (placed: Placed<Data>) => void): this;
    destroy(): this;
  }

  export default function flamegraph<Data>(): Chart<Data>;
}
