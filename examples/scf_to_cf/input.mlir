// Sums i * j over 0 <= j < i < 10, and doubles the odd products.
func.func @main() -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %ten = arith.constant 10 : i32
  %total = scf.for %i = %zero to %ten step %one iter_args(%outer = %zero) -> (i32) : i32 {
    %row = scf.for %j = %zero to %i step %one iter_args(%inner = %outer) -> (i32) : i32 {
      %product = arith.muli %i, %j : i32
      %odd = arith.trunci %product : i32 to i1
      %term = scf.if %odd -> (i32) {
        %double = arith.addi %product, %product : i32
        scf.yield %double : i32
      } else {
        scf.yield %product : i32
      }
      scf.if %odd {
        %unused = arith.subi %i, %j : i32
      }
      %sum = arith.addi %inner, %term : i32
      scf.yield %sum : i32
    }
    scf.yield %row : i32
  }
  return %total : i32
}
