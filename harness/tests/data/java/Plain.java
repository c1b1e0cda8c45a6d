import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collection;
import java.util.HexFormat;
import java.util.SplittableRandom;
import java.util.function.LongConsumer;

/** Fills a set with no help from heapfit, and prints its peak RSS: {@code Plain CLASS COUNT}. */
public final class Plain {
  private Plain() {}

  @SuppressWarnings("unchecked")
  public static void main(String[] args) throws Exception {
    var set = (Collection<Object>) Class.forName(args[0]).getConstructor().newInstance();
    LongConsumer add =
        args[0].contains("Long") ? set::add : id -> set.add(HexFormat.of().toHexDigits(id).repeat(4));
    new SplittableRandom(1).longs(Long.parseLong(args[1])).forEach(add);
    for (String line : Files.readAllLines(Path.of("/proc/self/status"))) {
      if (line.startsWith("VmHWM")) {
        System.out.print(line.replaceAll("\\D", ""));
      }
    }
  }
}
