package heapfit.subjects;

import heapfit.Key;
import heapfit.Subject;
import java.util.HashSet;
import java.util.Set;

/** Whole keys, as strings. */
public final class StringSet implements Subject {
  private final Set<String> keys = new HashSet<>();

  @Override
  public void add(Key key) {
    keys.add(key.text());
  }

  @Override
  public void remove(Key key) {
    keys.remove(key.text());
  }

  @Override
  public boolean contains(Key key) {
    return keys.contains(key.text());
  }
}
