# Behavioral cloning alone, on the built-in Hybrid game.
#
#   python -m tf_trainers.sandbox.record --game hybrid --out Hybrid.demo
#   mlagents-learn config/cloning.yaml
#   python -m tf_trainers.sandbox --game hybrid --protocol 1.5.0    # In a second terminal.
behaviors:
  Hybrid:
    trainer_type: ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 512
      learning_rate: 0.003
      num_epoch: 0  # PPO only sets the pace. Remove this line to learn from the game's reward as well.
    network_settings:
      hidden_units: 64
    behavioral_cloning:
      demo_path: Hybrid.demo
      steps: 20000  # Cloning fades out over these.
    max_steps: 20000
    summary_freq: 4000
