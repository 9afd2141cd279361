/** Back and Forward return to where the page was. The browser's own way comes too early, before the view has loaded. */

/** One answer can lead to the next question, so a view has loaded only after some frames with none pending. */
const CALM_FRAMES = 10;
const STORED = "heapfleet-scroll";
const MAX_STORED = 100;

/** By the id in each entry of the history. */
const tops = new Map(JSON.parse(sessionStorage.getItem(STORED) ?? "[]") as [number, number][]);
let id = 0;
let isReturn = false;
let wanted: number | undefined;
let frame = 0;

function letGo(): void {
  cancelAnimationFrame(frame);
  wanted = undefined;
}

function hold(top: number, calm: number): void {
  scrollTo(0, top);
  if (calm > CALM_FRAMES) letGo();
  else frame = requestAnimationFrame(() => hold(top, document.querySelector("[aria-busy=true]") ? 0 : calm + 1));
}

function leave(): void {
  tops.delete(id);
  tops.set(id, wanted ?? scrollY);
  letGo();
}

function arrive(): void {
  id = (history.state as number | null) ?? Math.random();
  history.replaceState(id, "");
  wanted = tops.get(id);
  isReturn = wanted !== undefined;
  if (wanted !== undefined) hold(wanted, 0);
}

/** Call it once, before anything else follows the URL. */
export function keepScrollPositions(): void {
  addEventListener("pagehide", () => {
    leave();
    sessionStorage.setItem(STORED, JSON.stringify([...tops].slice(-MAX_STORED)));
  });
  history.scrollRestoration = "manual";
  arrive();
  addEventListener("hashchange", () => {
    leave();
    arrive();
  });
  for (const input of ["wheel", "keydown", "pointerdown"]) addEventListener(input, letGo, { passive: true });
}

/** For a new subject, unless the user has come back to it. */
export function scrollToStart(): void {
  if (!isReturn) scrollTo(0, 0);
}
