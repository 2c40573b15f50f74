from edward.cli.main import main

raise SystemExit(main())
