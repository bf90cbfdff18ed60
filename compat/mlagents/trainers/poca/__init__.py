"""Multi-agent posthumous credit assignment, which the original had for PyTorch only."""
