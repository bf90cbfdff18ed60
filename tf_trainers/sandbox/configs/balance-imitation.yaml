# Record the demonstration first: python -m tf_trainers.sandbox.record --game balance --out Balance.demo
behaviors:
  Balance:
    trainer_type: ppo
    hyperparameters: {batch_size: 128, buffer_size: 2048, learning_rate: 0.0003, beta: 0.001}
    network_settings: {normalize: true, hidden_units: 128, num_layers: 2}
    reward_signals:
      extrinsic: {gamma: 0.99, strength: 1.0}
      gail: {gamma: 0.99, strength: 0.1, encoding_size: 128, use_actions: true, demo_path: Balance.demo}
    behavioral_cloning: {strength: 0.5, steps: 30000, demo_path: Balance.demo}
    max_steps: 60000
    time_horizon: 64
    summary_freq: 10000
