eyetracker.gazelab_smi.EyeTracker:
    name: tracker
    enable: True
    save_events: True
    stream_events: True
    auto_report_events: False
    event_buffer_length: 8192
    device_timer:
        interval: 0.004
    monitor_event_types: [BinocularEyeSampleEvent]
    device_number: 0
    model_name: iView X
    manufacturer_name: SMI
    network_settings:
        address: 127.0.0.1  # the iView X computer
        send_port: 4444     # where it listens
        receive_port: 5555  # where it is set to send
    runtime_settings:
        swap_eyes: False
    calibration:
        type: NINE_POINTS
