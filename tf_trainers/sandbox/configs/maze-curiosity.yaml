behaviors:
  Maze:
    trainer_type: ppo
    hyperparameters: {batch_size: 128, buffer_size: 512, learning_rate: 0.001}
    network_settings: {hidden_units: 64, num_layers: 2}
    reward_signals:
      extrinsic: {gamma: 0.99, strength: 1.0}
      curiosity: {gamma: 0.99, strength: 0.1, encoding_size: 64, learning_rate: 0.001}
    max_steps: 100000
    time_horizon: 64
    summary_freq: 10000
