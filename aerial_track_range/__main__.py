from aerial_track_range.cli.app import main

main()
