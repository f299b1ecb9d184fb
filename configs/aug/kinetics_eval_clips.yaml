defaults: [kinetics_clip, _self_]
clips: 10
position: spread
