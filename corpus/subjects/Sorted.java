import java.util.Set;
import java.util.TreeSet;

/** A red-black tree of strings. */
public final class Sorted implements heapfit.Subject {
  private final Set<String> keys = new TreeSet<>();

  @Override
  public void add(heapfit.Key key) {
    keys.add(key.text());
  }

  @Override
  public boolean contains(heapfit.Key key) {
    return keys.contains(key.text());
  }
}
