"""Unity games as Gymnasium and PettingZoo environments."""
