func.func @mlp(%x: tensor<?x64xf32>, %w1: tensor<64x32xf32>, %b1: tensor<32xf32>,
               %w2: tensor<32x10xf32>, %b2: tensor<10xf32>) -> tensor<?x10xf32> {
  %0 = "nn.matmul"(%x, %w1) : (tensor<?x64xf32>, tensor<64x32xf32>) -> tensor<?x32xf32>
  %1 = "nn.add"(%b1, %0) : (tensor<32xf32>, tensor<?x32xf32>) -> tensor<?x32xf32>
  %2 = "nn.relu"(%1) : (tensor<?x32xf32>) -> tensor<?x32xf32>
  // Ten columns do not fill the kernel's tiles, so this layer stays.
  %3 = "nn.matmul"(%2, %w2) : (tensor<?x32xf32>, tensor<32x10xf32>) -> tensor<?x10xf32>
  %4 = "nn.add"(%3, %b2) : (tensor<?x10xf32>, tensor<10xf32>) -> tensor<?x10xf32>
  return %4 : tensor<?x10xf32>
}
