(* Hands the samples of Gc.Memprof to heapfleet, as the heap "ocaml". *)

type frame = { name : string; file : string; line : int }

external connect : unit -> int = "heapfleet_connect"
external record : int -> int -> float -> frame array -> unit = "heapfleet_record" [@@noalloc]
external free : int -> unit = "heapfleet_free" [@@noalloc]

let word_bytes = Sys.word_size / 8

let frame_of slot =
  let name = Option.value (Printexc.Slot.name slot) ~default:"" in
  match Printexc.Slot.location slot with
  | Some { filename; line_number; _ } -> { name; file = filename; line = line_number }
  | None -> { name; file = ""; line = 0 }

(* Blocks move, so each sample goes by a number in place of its address. *)
let last_number = Atomic.make 0

let track sampling_rate ({ size; source; callstack; _ } : Gc.Memprof.allocation) =
  (* A custom block's sample stands for memory from malloc, which the agent sees by itself. *)
  if source = Custom then None
  else
    (* Memprof draws each word, the header too, with the same chance. *)
    let words = size + 1 in
    let chance = -.Float.expm1 (float words *. Float.log1p (-.sampling_rate)) in
    let slots = Option.value (Printexc.backtrace_slots callstack) ~default:[||] in
    let number = Atomic.fetch_and_add last_number 1 + 1 in
    record number (words * word_bytes) (1. /. chance) (Array.map frame_of slots);
    Some number

(* Samples as often as HEAPFLEET_SAMPLE_BYTES says, and not at all while the agent is off. *)
let start () =
  let gap_bytes = connect () in
  if gap_bytes > 0 then
    let sampling_rate = if gap_bytes = 1 then 1. else -.Float.expm1 (-.float word_bytes /. float gap_bytes) in
    let track = track sampling_rate in
    (* One frame more than the agent keeps, so that it can tell when a stack is cut. *)
    Gc.Memprof.start ~sampling_rate ~callstack_size:257
      { alloc_minor = track; alloc_major = track; promote = Option.some; dealloc_minor = free; dealloc_major = free }
