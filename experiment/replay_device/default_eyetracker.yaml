eyetracker.gazelab_replay.EyeTracker:
    name: tracker
    enable: True
    save_events: True
    stream_events: True
    auto_report_events: False
    event_buffer_length: 8192
    device_timer:
        interval: 0.004
    monitor_event_types: [BinocularEyeSampleEvent, FixationStartEvent, FixationEndEvent, SaccadeStartEvent, SaccadeEndEvent, BlinkStartEvent, BlinkEndEvent]
    runtime_settings:
        sampling_rate: 500
        noise_deg: 0.03  # standard deviation on each axis
        offset_deg: 0.0  # to the right
        loss: 0.0        # the share of samples without gaze
    device_number: 0
    model_name: replay
    manufacturer_name: gazelab
