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
    device_number: 0
    model_name: replay
    manufacturer_name: gazelab
