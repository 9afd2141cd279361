// Fills the nursery many times, keeps a part, and prints the runtime's own counts among its log.
using System;
using System.Collections.Generic;

static class Collects {
    static void Main() {
        var kept = new List<byte[]>();
        for (int i = 0; i < 60000; i++) {
            var block = new byte[i % 10000 == 0 ? 1 << 20 : 1000];
            if (i % 4 == 0) kept.Add(block);
            if (i % 20000 == 0) Console.Write("working... ");
        }
        GC.Collect();
        Console.WriteLine("counted {0} minor and {1} major", GC.CollectionCount(0), GC.CollectionCount(1));
        GC.KeepAlive(kept);
    }
}
