// Prints the length of the Collatz sequence of 1 to 12, and then 1000 times their mean.
func.func private @putchar(i32) -> i32

func.func @print(%n: index) {
  %ten = arith.constant 10 : index
  %long = arith.cmpi uge, %n, %ten : index
  cf.cond_br %long, ^front, ^last
^front:
  %front = arith.divui %n, %ten : index
  func.call @print(%front) : (index) -> ()
  cf.br ^last
^last:
  %digit = arith.remui %n, %ten : index
  %narrow = arith.index_cast %digit : index to i32
  %zero = arith.constant 48 : i32
  %character = arith.addi %narrow, %zero : i32
  %ignored = func.call @putchar(%character) : (i32) -> i32
  return
}

func.func @print_line(%n: index) {
  func.call @print(%n) : (index) -> ()
  %newline = arith.constant 10 : i32
  %ignored = func.call @putchar(%newline) : (i32) -> i32
  return
}

func.func @steps(%start: i32) -> index {
  %none = arith.constant 0 : index
  %step = arith.constant 1 : index
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  cf.br ^test(%start, %none : i32, index)
^test(%n: i32, %count: index):
  cf.switch %n : i32, [default: ^next, 1: ^done(%count : index)]
^next:
  %odd = arith.trunci %n : i32 to i1
  %half = arith.shrui %n, %one : i32
  %triple = arith.muli %n, %three : i32
  %up = arith.addi %triple, %one : i32
  %following = arith.select %odd, %up, %half : i32
  %more = arith.addi %count, %step : index
  cf.br ^test(%following, %more : i32, index)
^done(%result: index):
  return %result : index
}

func.func @main() {
  %one = arith.constant 1 : i32
  %last = arith.constant 12 : i32
  %nothing = arith.constant 0.0 : f64
  cf.br ^loop(%one, %nothing : i32, f64)
^loop(%i: i32, %sum: f64):
  %steps = func.call @steps(%i) : (i32) -> index
  func.call @print_line(%steps) : (index) -> ()
  %wide = arith.index_cast %steps : index to i64
  %float = arith.sitofp %wide : i64 to f64
  %total = arith.addf %sum, %float : f64
  %next = arith.addi %i, %one : i32
  %again = arith.cmpi sle, %next, %last : i32
  cf.cond_br %again, ^loop(%next, %total : i32, f64), ^mean
^mean:
  %scale = arith.constant 0.012 : f64
  %mean = arith.divf %total, %scale : f64
  %whole = arith.fptosi %mean : f64 to i32
  %shown = arith.index_cast %whole : i32 to index
  func.call @print_line(%shown) : (index) -> ()
  return
}
