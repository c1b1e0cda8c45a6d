package heapfit;

import java.lang.management.ManagementFactory;
import javax.management.JMException;
import javax.management.ObjectName;

/** Reads the bytes of all live objects. The runtime's used memory also counts empty space. */
final class Heap {
  /** What the JVM's own caches come and go by. */
  static final long TOLERANCE = 8192;

  static final String METHOD = "the class histogram's total after a full collection";

  /** From JDK 19, collectors cover the unused end of a region with objects of these classes. */
  private static final String FILLER = "jdk.internal.vm.Filler";

  /** Time for the JVM's cleaner to run, on a busy machine too. */
  private static final long PAUSE_MILLIS = 20;

  private Heap() {}

  /**
   * The bytes once they have twice not fallen. Loading classes leaves some 10 kB that only a thread
   * of the JVM's frees, and a subject that is weighed against them would seem that much lighter.
   */
  static long settledBytes() throws JMException, InterruptedException {
    long bytes = liveBytes();
    for (int calm = 0; calm < 2; ) {
      Thread.sleep(PAUSE_MILLIS);
      long next = liveBytes();
      calm = next < bytes - TOLERANCE / 16 ? 0 : calm + 1;
      bytes = next;
    }
    return bytes;
  }

  static long liveBytes() throws JMException {
    String histogram =
        (String)
            ManagementFactory.getPlatformMBeanServer()
                .invoke(
                    new ObjectName("com.sun.management:type=DiagnosticCommand"),
                    "gcClassHistogram",
                    new Object[] {new String[0]},
                    new String[] {String[].class.getName()});
    // The last line is "Total INSTANCES BYTES", and each other is "RANK: INSTANCES BYTES CLASS".
    String text = histogram.strip();
    long bytes = numberBefore(text, text.length());
    for (int at = text.indexOf(FILLER); at >= 0; at = text.indexOf(FILLER, at + 1)) {
      bytes -= numberBefore(text, text.lastIndexOf(' ', at));
    }
    return bytes;
  }

  /** Plain string calls, since compiling a pattern's code would itself add to the heap. */
  private static long numberBefore(String text, int end) {
    String start = text.substring(0, end).strip();
    return Long.parseLong(start.substring(start.lastIndexOf(' ') + 1));
  }
}
