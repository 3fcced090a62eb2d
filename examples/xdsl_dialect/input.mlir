func.func @f(%p: !poly.poly, %q: !poly.poly) -> !poly.poly {
  %minus = poly.neg %p
  %plus = poly.neg %minus
  %other = poly.neg %q
  %sum = poly.add %other, %plus
  func.return %sum : !poly.poly
}
