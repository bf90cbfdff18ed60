behaviors:
  Chaser:
    trainer_type: ppo
    hyperparameters: {batch_size: 256, buffer_size: 2048, learning_rate: 0.001, learning_rate_schedule: constant}
    network_settings: {hidden_units: 64, num_layers: 2}
    reward_signals:
      extrinsic: {gamma: 0.99, strength: 1.0}
    max_steps: 60000
    time_horizon: 1000
    summary_freq: 10000
    self_play: {save_steps: 5000, team_change: 20000, swap_steps: 2000, window: 10}
  Runner:
    trainer_type: ppo
    hyperparameters: {batch_size: 256, buffer_size: 2048, learning_rate: 0.001, learning_rate_schedule: constant}
    network_settings: {hidden_units: 64, num_layers: 2}
    reward_signals:
      extrinsic: {gamma: 0.99, strength: 1.0}
    max_steps: 60000
    time_horizon: 1000
    summary_freq: 10000
    self_play: {save_steps: 5000, team_change: 20000, swap_steps: 2000, window: 10}
