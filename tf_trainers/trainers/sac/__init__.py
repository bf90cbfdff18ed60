"""Soft actor-critic (Haarnoja et al. 2018), with discrete actions as in Christodoulou 2019."""
