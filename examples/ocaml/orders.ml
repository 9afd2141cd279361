(* orders COUNT makes COUNT orders, and keeps every tenth.
   Each comment counts a function's blocks. *)

type index = Leaf | Node of index * int * index
type order = { id : int; items : int list; index : index }

let kept = ref []

(* n cells of 3 words. *)
let[@inline never] rec make_items n = if n = 0 then [] else n :: make_items (n - 1)

(* 2^depth - 1 nodes of 4 words. *)
let[@inline never] rec make_index depth =
  if depth = 0 then Leaf else Node (make_index (depth - 1), depth, make_index (depth - 1))

(* One record of 4 words itself, and 1 + 5 + 7 blocks in all. *)
let[@inline never] make_order id = { id; items = make_items 5; index = make_index 3 }

(* One cell itself for every tenth order. *)
let[@inline never] serve count =
  for id = 1 to count do
    let order = make_order id in
    if id mod 10 = 0 then kept := order :: !kept
  done

let () =
  let count = int_of_string Sys.argv.(1) in
  Heapfleet.start ();
  serve count;
  (* Memprof tells of a block's end only when the collector finds it. *)
  Gc.full_major ();
  Printf.printf "%d orders kept, %d minor collections\n" (List.length !kept) (Gc.quick_stat ()).minor_collections
