func.func @hot(%x: i32) -> i32 attributes {hot.marked} {
  %c0 = arith.constant 0 : i32
  %c8 = arith.constant 8 : i32
  %0 = arith.addi %x, %c0 : i32
  %1 = arith.muli %0, %c8 : i32
  return %1 : i32
}

func.func @hard(%x: i32, %y: i32) -> i32 attributes {hot.marked} {
  %c0 = arith.constant 0 : i32
  %0 = arith.addi %x, %c0 : i32
  %1 = arith.divsi %0, %y : i32
  return %1 : i32
}

func.func @cold(%x: i32) -> i32 {
  %c0 = arith.constant 0 : i32
  %0 = arith.addi %x, %c0 : i32
  return %0 : i32
}
