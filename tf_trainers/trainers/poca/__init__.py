"""Multi-agent posthumous credit assignment, MA-POCA (Cohen et al. 2021)."""
