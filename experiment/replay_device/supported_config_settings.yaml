eyetracker.gazelab_replay.EyeTracker:
    name: tracker
    enable: IOHUB_BOOL
    save_events: IOHUB_BOOL
    stream_events: IOHUB_BOOL
    auto_report_events: False
    event_buffer_length:
        IOHUB_INT: {min: 1, max: 8192}
    device_timer:
        interval:
            IOHUB_FLOAT: {min: 0.001, max: 0.020}
    monitor_event_types:
        IOHUB_LIST:
            valid_values: [BinocularEyeSampleEvent, FixationStartEvent, FixationEndEvent, SaccadeStartEvent, SaccadeEndEvent, BlinkStartEvent, BlinkEndEvent]
            min_length: 1
            max_length: 7
    runtime_settings:
        sampling_rate:
            IOHUB_INT: {min: 30, max: 2000}
        noise_deg:
            IOHUB_FLOAT: {min: 0.0, max: 5.0}
        offset_deg:
            IOHUB_FLOAT: {min: 0.0, max: 10.0}
        loss:
            IOHUB_FLOAT: {min: 0.0, max: 1.0}
    device_number: 0
    model_name: replay
    manufacturer_name: gazelab
