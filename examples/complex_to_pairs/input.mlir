// Iterates z * z + c, and gives the magnitude of the result or of its conjugate.
func.func @step(%z: complex<f32>, %c: complex<f32>) -> complex<f32> {
  %square = complex.mul %z, %z : complex<f32>
  %next = complex.add %square, %c : complex<f32>
  return %next : complex<f32>
}

func.func @main() -> f32 {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %count = arith.constant 5 : index
  %re = arith.constant -0.5 : f32
  %im = arith.constant 0.5 : f32
  %c = complex.create %re, %im : complex<f32>
  %last = scf.for %i = %zero to %count step %one iter_args(%z = %c) -> (complex<f32>) {
    %next = func.call @step(%z, %c) : (complex<f32>, complex<f32>) -> complex<f32>
    scf.yield %next : complex<f32>
  }
  %height = complex.im %last : complex<f32>
  %below = arith.cmpf olt, %height, %im : f32
  cf.cond_br %below, ^flip, ^done(%last : complex<f32>)
^flip:
  %flipped = complex.conj %last : complex<f32>
  cf.br ^done(%flipped : complex<f32>)
^done(%result: complex<f32>):
  %moved = complex.sub %result, %c : complex<f32>
  %distance = complex.abs %moved : complex<f32>
  return %distance : f32
}
