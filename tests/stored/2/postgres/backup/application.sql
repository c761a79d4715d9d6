CREATE TABLE public.shows (id text PRIMARY KEY, title text, price numeric);
INSERT INTO public.shows VALUES ('1', 'Opera', 10), ('2', 'Circus', 25.50);
UPDATE public.shows SET price = 12 WHERE id = '1';
DELETE FROM public.shows WHERE id = '2';
INSERT INTO public.shows VALUES ('..', 'No key may be this', 0);
INSERT INTO public.shows VALUES ('3', 'Ballet', 40);
