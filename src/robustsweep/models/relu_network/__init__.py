"""The network of Bulusu et al.: x = ReLU(Wz + b), with each row clean with probability p."""
