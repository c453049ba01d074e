"""The parts of `llvm_ir`: a plan of where each number lies and what is computed together, and its text."""
