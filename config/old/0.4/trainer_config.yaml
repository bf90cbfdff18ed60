# ML-Agents 0.4 to 0.8: flat, with gamma and curiosity as plain keys. Steps are ticks of the game.
# mlagents-learn trainer_config.yaml --env GAME --curriculum curriculum.json --train
default:
    trainer: ppo
    batch_size: 1024
    buffer_size: 10240
    beta: 5.0e-3
    epsilon: 0.2
    gamma: 0.99
    lambd: 0.95
    learning_rate: 3.0e-4
    num_epoch: 3
    hidden_units: 128
    num_layers: 2
    normalize: false
    use_recurrent: false
    sequence_length: 64
    memory_size: 256
    use_curiosity: false
    curiosity_strength: 0.01
    curiosity_enc_size: 128
    max_steps: 5.0e4
    time_horizon: 64
    summary_freq: 1000

Balance:
    normalize: true
    batch_size: 64
    buffer_size: 12000
    beta: 1.0e-3
    lambd: 0.99
    time_horizon: 1000
    max_steps: 1.7e4
