from ogive.cli import main

raise SystemExit(main())
