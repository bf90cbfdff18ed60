# GAIL on the built-in Balance game. With no `extrinsic` signal, the game's reward is reported but not learned from.
#
#   python -m tf_trainers.sandbox.record --game balance --out Balance.demo
#   mlagents-learn config/gail.yaml
#   python -m tf_trainers.sandbox --game balance    # In a second terminal, in place of Unity's Play button.
behaviors:
  Balance:
    trainer_type: ppo
    hyperparameters:
      batch_size: 128
      buffer_size: 2048
      beta: 0.001
    network_settings:
      normalize: true
    reward_signals:
      gail:
        demo_path: Balance.demo
        use_actions: true
        encoding_size: 128
    max_steps: 60000
    summary_freq: 10000
