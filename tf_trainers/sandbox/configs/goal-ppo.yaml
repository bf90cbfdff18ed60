behaviors:
  Goal:
    trainer_type: ppo
    hyperparameters: {batch_size: 128, buffer_size: 1024, learning_rate: 0.001}
    network_settings: {hidden_units: 64, num_layers: 2, goal_conditioning_type: hyper}
    reward_signals:
      extrinsic: {gamma: 0.5, strength: 1.0}
    max_steps: 40000
    time_horizon: 64
    summary_freq: 5000
