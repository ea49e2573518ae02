eyetracker.gazelab_smi.EyeTracker:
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
            valid_values: [BinocularEyeSampleEvent]
            min_length: 1
            max_length: 1
    device_number: 0
    model_name: iView X
    manufacturer_name: SMI
    network_settings:
        address: IOHUB_IP_ADDRESS_V4
        send_port:
            IOHUB_INT: {min: 1, max: 65535}
        receive_port:
            IOHUB_INT: {min: 1, max: 65535}
    runtime_settings:
        swap_eyes: IOHUB_BOOL
    calibration:
        type: [FIVE_POINTS, NINE_POINTS, THIRTEEN_POINTS]
