func.func @sum(%n: index, %stride: index, %a: index, %b: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %true = arith.constant true
  %total = scf.for %i = %c0 to %n step %c1 iter_args(%outer = %c0) -> (index) {
    %row = scf.for %j = %c0 to %n step %c1 iter_args(%inner = %outer) -> (index) {
      %base = scf.if %true -> (index) {
        %product = arith.muli %a, %b : index
        scf.yield %product : index
      } else {
        scf.yield %c0 : index
      }
      %offset = arith.muli %i, %stride : index
      %start = arith.addi %base, %offset : index
      %quotient = arith.divui %start, %b : index
      %next = arith.addi %inner, %quotient : index
      scf.yield %next : index
    }
    scf.yield %row : index
  }
  return %total : index
}
