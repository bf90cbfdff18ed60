# SAC in ML-Agents 0.10 to 0.15: num_update gradient steps after every train_interval ticks.
# mlagents-learn sac_trainer_config.yaml --env GAME --train
default:
    trainer: sac
    batch_size: 64
    buffer_size: 12000
    buffer_init_steps: 100
    init_entcoef: 0.5
    tau: 0.005
    num_update: 1
    train_interval: 1
    learning_rate: 3.0e-4
    learning_rate_schedule: constant
    hidden_units: 64
    num_layers: 2
    normalize: true
    vis_encode_type: simple
    use_recurrent: false
    sequence_length: 64
    memory_size: 256
    max_steps: 1.0e4
    time_horizon: 1000
    summary_freq: 1000
    reward_signals:
        extrinsic:
            strength: 1.0
            gamma: 0.99
