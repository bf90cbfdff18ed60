import numpy as np

from tf_trainers.experience.returns import discounted_sums


def discount_rewards(r: np.ndarray, gamma: float = 0.99, value_next: float = 0.0) -> np.ndarray:
    return discounted_sums(np.append(r, value_next), np.full(len(r) + 1, gamma))[:-1]


def get_gae(
    rewards: np.ndarray, value_estimates: np.ndarray, value_next: float = 0.0, gamma: float = 0.99, lambd: float = 0.95
) -> np.ndarray:
    following = np.append(value_estimates[1:], value_next)
    return discount_rewards(rewards + gamma * following - value_estimates, gamma * lambd)
