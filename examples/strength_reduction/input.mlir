func.func @scale(%x: i32) -> (i32, i32, i32, i32, i32) {
  %c8 = arith.constant 8 : i32
  %c9 = arith.constant 9 : i32
  %c10 = arith.constant 10 : i32
  %0 = arith.muli %c8, %x : i32
  %1 = arith.muli %x, %c9 : i32
  %2 = arith.muli %x, %c10 : i32
  %3 = arith.divui %x, %c10 : i32
  %4 = arith.divsi %x, %c8 : i32
  return %0, %1, %2, %3, %4 : i32, i32, i32, i32, i32
}
