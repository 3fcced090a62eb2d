!T = tensor<*xf64>

// Each row of x, less the mean of all the rows.
func.func private @center(%x: !T, %rows: !T) -> !T {
  %total = "arr.sum"(%x) {axis = 0} : (!T) -> !T
  %mean = "arr.div"(%total, %rows) : (!T, !T) -> !T
  %centered = "arr.sub"(%x, %mean) : (!T, !T) -> !T
  return %centered : !T
}

// The product of each column of a with each column of b.
func.func private @products(%a: !T, %b: !T) -> !T {
  %columns = "arr.transpose"(%a) {order = array<i64: 1, 0>} : (!T) -> !T
  %result = "arr.matmul"(%columns, %b) : (!T, !T) -> !T
  return %result : !T
}

func.func @main() {
  %list = "arr.constant"() {value = dense<[1.0, 2.0, 3.0, 6.0, 5.0, 4.0]> : tensor<6xf64>} : () -> !T
  %three = "arr.constant"() {value = dense<3.0> : tensor<f64>} : () -> !T
  %points = "arr.reshape"(%list) {sizes = array<i64: -1, 2>} : (!T) -> !T

  %a = call @center(%points, %three) : (!T, !T) -> !T
  %b = call @center(%points, %three) : (!T, !T) -> !T
  %scatter = call @products(%a, %b) : (!T, !T) -> !T
  "arr.print"(%scatter) : (!T) -> ()

  %flipped = "arr.transpose"(%points) {order = array<i64: 1, 0>} : (!T) -> !T
  %gram = call @products(%flipped, %flipped) : (!T, !T) -> !T
  "arr.print"(%gram) : (!T) -> ()
  return
}
