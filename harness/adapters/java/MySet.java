import heapfit.Key;
import heapfit.Subject;
import java.util.Set;
import java.util.TreeSet;

/** Java's own TreeSet, as a heapfit subject. Put your structure in its place. */
public final class MySet implements Subject {
  private final Set<String> members = new TreeSet<>();

  @Override
  public void add(Key key) {
    members.add(key.text());
  }

  @Override
  public void remove(Key key) {
    members.remove(key.text());
  }

  @Override
  public boolean contains(Key key) {
    return members.contains(key.text());
  }
}
