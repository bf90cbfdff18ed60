# ML-Agents 0.14 to 0.16: the curricula of all brains in one file.
Balance:
    measure: progress
    thresholds: [0.2, 0.5]
    min_lesson_length: 20
    signal_smoothing: true
    parameters:
        height: [1.0, 2.0, 4.0]
