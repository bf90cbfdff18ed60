# ML-Agents 0.9 to 0.13: flat, with reward_signals. Steps are ticks of the game.
# mlagents-learn trainer_config.yaml --env GAME --curriculum curricula --train
# mlagents-learn trainer_config.yaml --env GAME --sampler sampler.yaml --train
default:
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
    normalize: false
    vis_encode_type: simple
    use_recurrent: false
    sequence_length: 64
    memory_size: 256
    max_steps: 5.0e4
    time_horizon: 1000
    summary_freq: 1000
    reward_signals:
        extrinsic:
            strength: 1.0
            gamma: 0.99

BalanceLearning:
    normalize: true
    max_steps: 1.7e4

# An alias: this brain has the settings of the one that it names.
Balance: BalanceLearning
