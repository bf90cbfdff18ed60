# ML-Agents 0.14 to 0.16: flat, and `default` may be left out. Steps are agent steps.
# mlagents-learn trainer_config.yaml --env GAME --curriculum curriculum.yaml --train
Balance:
    trainer: ppo
    batch_size: 64
    buffer_size: 12000
    beta: 1.0e-3
    epsilon: 0.2
    lambd: 0.99
    learning_rate: 3.0e-4
    learning_rate_schedule: linear
    num_epoch: 3
    hidden_units: 128
    num_layers: 2
    normalize: true
    vis_encode_type: simple
    use_recurrent: false
    sequence_length: 64
    memory_size: 128
    max_steps: 2.0e5
    time_horizon: 1000
    summary_freq: 12000
    reward_signals:
        extrinsic:
            strength: 1.0
            gamma: 0.99
