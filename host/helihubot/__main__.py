from helihubot.cli.main import main

raise SystemExit(main())
