/** They hold on both themes, and no two differ only as red from green. */
export const BLUE = "#4a86e8";
export const ORANGE = "#ee8f34";
export const GREY = "#8b95a5";
const PALETTE = [BLUE, ORANGE, "#3fbfcf", "#9b72e4", "#e06aa5", "#d4bd3c", "#a1745a", "#2f6f8f"];

export const PALETTE_SIZE = PALETTE.length;
export const colorAt = (index: number): string => PALETTE[index % PALETTE.length] ?? GREY;

/** A pale colour for dark text, the same wherever that name appears. */
export function frameColor(name: string): string {
  let hash = 0;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193) >>> 0;
  return `oklch(${0.8 + ((hash >>> 8) % 4) * 0.022} 0.075 ${195 + ((hash >>> 12) % 125)})`;
}

export const QUIET_FRAME = "#ccd2db";
export const MATCHED_FRAME = "#ffc247";

/** From -1 to 1: blue for less, orange for more. */
export function changeColor(strength: number): string {
  const size = Math.min(Math.abs(strength), 1);
  return `oklch(${0.88 - 0.13 * size} ${0.025 + 0.125 * size} ${strength > 0 ? 58 : 255})`;
}
