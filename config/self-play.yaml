# Self-play on the built-in Duel game, in which two teams of one behavior race to a coin.
# Follow the ELO: the mean reward stays near 0, because the opponents improve too.
#
#   mlagents-learn config/self-play.yaml
#   python -m tf_trainers.sandbox --game duel    # In a second terminal, in place of Unity's Play button.
behaviors:
  Duel:
    trainer_type: ppo
    hyperparameters:
      batch_size: 256
      buffer_size: 2048
      learning_rate_schedule: constant
    max_steps: 60000
    time_horizon: 1000
    summary_freq: 10000
    self_play:
      save_steps: 5000
      window: 10
      swap_steps: 2000
      play_against_latest_model_ratio: 0.5
      team_change: 20000
