func.func @scale(%x: i32, %y: i32) -> i32 {
  %three = arith.constant 3 : i32
  %five = arith.constant 5 : i32
  %eight = arith.addi %three, %five : i32
  %sum = arith.addi %x, %y : i32
  %same = arith.subi %sum, %y : i32
  %scaled = arith.muli %eight, %same : i32
  return %scaled : i32
}
